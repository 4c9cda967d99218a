# Sourced by ./run.

# Arguments: a response's headers, and a header's name. Prints its last value.
header_value() { tr -d '\r"' <<<"$1" | sed -nE "s/^$2: *(W\/)?//Ip" | tail -n 1; }

# Arguments: a file, and its size and tag if the server gave them. A hub's tag is a SHA-256 sum, or Git's for a blob.
is_whole() {
  local file=$1 size=$2 tag=$3
  [[ -s $file && (-z $size || $(wc -c <"$file") -eq $size) ]] || return
  if [[ $tag =~ ^[0-9a-f]{64}$ ]]; then
    [[ $(sha256sum <"$file") == "$tag "* ]]
  elif [[ $tag =~ ^[0-9a-f]{40}$ ]]; then
    [[ $(git hash-object --no-filters --stdin <"$file") == "$tag" ]]
  fi
}

# Arguments: an address and a file, which gets its name only once it is whole. A later call resumes a cut download.
download_file() {
  local address=$1 file=$2 headers size tag status
  headers=$(curl --fail --location --retry 3 --silent --show-error --head "$address") || return
  size=$(header_value "$headers" content-length) tag=$(header_value "$headers" x-linked-etag)
  [[ $size =~ ^[0-9]+$ ]] || size=""
  [[ $tag ]] || tag=$(header_value "$headers" etag)
  for _ in 1 2 3; do
    status=0
    if [[ -z $size ]] || ! is_whole "$file.part" "$size" ""; then
      curl --fail --location --progress-bar --continue-at - --output "$file.part" "$address" || status=$?
    fi
    if ((status == 0)) && is_whole "$file.part" "$size" "$tag"; then mv "$file.part" "$file" && return; fi
    if ((status == 0)); then echo "What was downloaded does not have the size or checksum that the server gave." >&2; fi
    # 33: the server cannot resume.
    if ((status == 0 || status == 33)); then rm -f "$file.part"; fi
  done
  return 1
}

# Arguments: a model's name on Hugging Face, and its files. Downloads those that are missing, and prints their folder.
download_model() {
  local name=$1 file folder=${XDG_CACHE_HOME:-$HOME/.cache}/weft/$1
  mkdir -p "$folder" || return
  for file in "${@:2}"; do
    [[ -s $folder/$file ]] && continue
    echo "Downloading $file of $name to $folder" >&2
    download_file "${HF_ENDPOINT:-https://huggingface.co}/$name/resolve/main/$file" "$folder/$file" && continue
    echo "The download failed. Run this again to resume it; or if you have the files, name their folder with --model." >&2
    return 1
  done
  echo "$folder"
}

download_bert() { download_model google-bert/bert-base-uncased config.json vocab.txt model.safetensors; }
download_gpt2() { download_model distilbert/distilgpt2 config.json vocab.json merges.txt model.safetensors; }
download_smollm2() {
  download_model HuggingFaceTB/SmolLM2-135M-Instruct config.json generation_config.json tokenizer.json \
    tokenizer_config.json model.safetensors
}
