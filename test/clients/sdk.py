"""Holds a chat through one of the Python SDKs, streamed every other turn. Usage: sdk.py NAME < lines"""
import sys


def chat_completions(messages, stream):
    from openai import OpenAI

    reply = OpenAI().chat.completions.create(model="tiny", messages=messages, stream=stream)
    return "".join(c.choices[0].delta.content or "" for c in reply) if stream else reply.choices[0].message.content


def responses(messages, stream):
    from openai import OpenAI

    if not stream:
        return OpenAI().responses.create(model="tiny", input=messages).output_text
    with OpenAI().responses.stream(model="tiny", input=messages) as events:
        return events.get_final_response().output_text


def anthropic(messages, stream):
    from anthropic import Anthropic

    if not stream:
        return Anthropic().messages.create(model="tiny", max_tokens=256, messages=messages).content[0].text
    with Anthropic().messages.stream(model="tiny", max_tokens=256, messages=messages) as events:
        return events.get_final_text()


def ollama(messages, stream):
    from ollama import chat

    reply = chat(model="tiny", messages=messages, stream=stream)
    return "".join(part.message.content for part in (reply if stream else [reply]))


history = []
for turn, line in enumerate(sys.stdin):
    history.append({"role": "user", "content": line.strip()})
    history.append({"role": "assistant", "content": globals()[sys.argv[1]](history, turn % 2 == 1)})
    print(history[-1]["content"])
