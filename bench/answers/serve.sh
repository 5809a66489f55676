#!/usr/bin/env bash
# Serves a small trained model as "reader" with a real Ollama, in the foreground, on 127.0.0.1.
#
# Usage: serve.sh [PORT [WINDOW]]
# Needs: ollama, and for the first run Python 3.
#
# BENCH_DIR=folder  holds the model and Ollama's files (default: pleat-bench in your cache folder)
# MODEL=name        SmolLM2-360M-Instruct (the default) or SmolLM2-135M-Instruct
# THREADS=N         CPU threads (default 1)
set -euo pipefail

port=${1:-18611} window=${2:-2048}
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
folder=${BENCH_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pleat-bench}
name=${MODEL:-SmolLM2-360M-Instruct}
model=$folder/$name-Q8_0.gguf
mkdir -p "$folder/ollama-home"

if (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
  echo "Port $port is in use" >&2
  exit 1
fi

if [[ ! -f $model ]]; then
  python3 -m venv "$folder/venv"
  "$folder/venv/bin/pip" install --quiet gguf huggingface_hub
  "$folder/venv/bin/python" "$here/convert.py" "HuggingFaceTB/$name" "$model.part"
  mv "$model.part" "$model"
fi

# Ollama keeps its key and models under HOME, and yours are left alone.
export HOME=$folder/ollama-home
export OLLAMA_MODELS=$HOME/models OLLAMA_HOST=127.0.0.1:$port OLLAMA_CONTEXT_LENGTH=$window
export OLLAMA_NO_CLOUD=1 OLLAMA_KEEP_ALIVE=-1 OLLAMA_FLASH_ATTENTION=0

cat >"$HOME/Modelfile" <<MODELFILE
FROM "$model"
PARAMETER num_thread ${THREADS:-1}
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
MODELFILE

# Only a running server can import a model.
(
  until ollama list >/dev/null 2>&1; do
    kill -0 $$ 2>/dev/null || exit
    sleep 0.2
  done
  if ollama create reader --file "$HOME/Modelfile" >"$HOME/import.log" 2>&1; then
    echo "Serving \"reader\" at http://$OLLAMA_HOST"
  else
    cat "$HOME/import.log" >&2
    kill $$
  fi
) &
exec ollama serve 2>"$HOME/serve.log"
