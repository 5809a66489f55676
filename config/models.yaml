# Windows of hosted models, in tokens, for servers that do not tell them. Never used for a local kind of server.
#
# The first name that matches counts; * stands for any text, and a "vendor/" before a model's name is ignored.
# Where a model takes less input than its advertised window, the input limit stands here. A model that is missing
# has no window until a refusal names one. To override a figure, set `window` on the upstream.

# OpenAI
gpt-3.5-turbo: 16385
gpt-4: 8192
gpt-4-turbo*: 128000
gpt-4o: 128000
gpt-4o-20*: 128000
gpt-4o-mini: 128000
gpt-4o-mini-20*: 128000
gpt-4.1*: 1047576
gpt-5*-chat*: 128000
gpt-5: 272000
gpt-5-*: 272000
gpt-5.1*: 272000
gpt-5.2*: 272000
gpt-5.3*: 272000
gpt-5.4-mini*: 272000
gpt-5.4-nano*: 272000
gpt-5.6-cyber*: 272000
gpt-5.4*: 922000
gpt-5.5*: 922000
gpt-5.6*: 922000
gpt-6*: 922000
o1-mini*: 128000
o1-preview*: 128000
o1: 200000
o1-*: 200000
o3: 200000
o3-*: 200000
o4-mini*: 200000

# Anthropic
claude-3*: 200000
claude-haiku-4-5*: 200000
claude-sonnet-4-5*: 200000
claude-opus-4-1*: 200000
claude-opus-4-5*: 200000
claude-sonnet-4-6*: 1000000
claude-opus-4-6*: 1000000
claude-opus-4-7*: 1000000
claude-opus-4-8*: 1000000
claude-haiku-5*: 1000000
claude-sonnet-5*: 1000000
claude-opus-5*: 1000000
claude-fable-5*: 1000000
claude-mythos-*: 1000000

# Google
gemini-2.5-flash: 1048576
gemini-2.5-flash-lite: 1048576
gemini-2.5-pro: 1048576
gemini-3*-flash: 1048576
gemini-3*-flash-lite: 1048576
gemini-3*-flash-preview: 1048576
gemini-3*-flash-lite-preview: 1048576
gemini-3*-pro-preview*: 1048576
gemini-4-*: 1048576
gemini-*-latest: 1048576

# xAI
grok-4.20*: 1000000
grok-4.3*: 1000000
grok-4.5*: 500000
grok-4.6*: 500000
grok-4.7*: 500000
grok-code-fast*: 256000

# DeepSeek
deepseek-chat: 131072
deepseek-reasoner: 131072
deepseek-flash: 1000000
deepseek-v4-*: 1000000

# Mistral
mistral-large-4*: 1048576
mistral-large-latest: 1048576
mistral-medium-latest: 262144
mistral-small-latest: 262144
magistral-*-latest: 262144
ministral-*-latest: 262144
devstral-*latest: 256000
codestral-latest: 128000
