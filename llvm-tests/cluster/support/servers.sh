# Starts a real Slurm, MinIO or WsgiDAV on loopback, through scripts/with-server.

# start_server slurm|gpu_slurm|s3|webdav
# Exports the variables that with-server sets for its command. The server runs until `stop_server`, or until this
# shell ends, since with-server's command waits for input from this shell.
start_server() {
  local setting
  unset "${!AWS_@}" "${!SLURM_@}" SERVER_PID
  coproc WITH_SERVER {
    "$ROOT/scripts/with-server" "$1" bash -c 'env -0; printf "\0"; read -r || true'
  }
  while IFS= read -rd '' -u "${WITH_SERVER[0]}" setting && [[ $setting ]]; do
    case $setting in
      AWS_* | SLURM_CONF=* | STORE* | OFFLINK_WEBDAV_* | SERVER_PID=* | no_proxy=* | NO_PROXY=*) export "${setting?}" ;;
    esac
  done
  [[ ${SERVER_PID:-} ]] || fail "$1 did not start"
}

stop_server() {
  local process=$WITH_SERVER_PID
  echo >&"${WITH_SERVER[1]}"
  wait "$process"
}

# Makes STORE a remote cache in the directory STORE_FILES, which does not exist yet.
use_directory_as_remote_cache() {
  export STORE=file://$PWD/store/deep STORE_FILES=store/deep
}
