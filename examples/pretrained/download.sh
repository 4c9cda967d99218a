# Sourced by ./run.

# Arguments: a model's name on Hugging Face, and its files. Downloads those that are missing, and prints their folder.
download_model() {
  local name=$1 file folder=${XDG_CACHE_HOME:-$HOME/.cache}/weft/$1
  mkdir -p "$folder" || return
  for file in "${@:2}"; do
    [[ -s $folder/$file ]] && continue
    echo "Downloading $file of $name to $folder" >&2
    if ! curl --fail --location --retry 3 --progress-bar --output "$folder/$file.$$" \
      "${HF_ENDPOINT:-https://huggingface.co}/$name/resolve/main/$file"; then
      rm -f "$folder/$file.$$"
      echo "The download failed. If you have the files, name their folder with --model." >&2
      return 1
    fi
    mv "$folder/$file.$$" "$folder/$file" || return
  done
  echo "$folder"
}

download_bert() { download_model google-bert/bert-base-uncased config.json vocab.txt model.safetensors; }
download_gpt2() { download_model distilbert/distilgpt2 config.json vocab.json merges.txt model.safetensors; }
