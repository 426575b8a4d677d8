#!/usr/bin/env bash
# Makes a Raspberry Pi a probe. Run it again to upgrade; the data folder is never touched.
set -euo pipefail
umask 022

usage() {
  cat <<'TEXT'
Usage: sudo pi/setup.sh [--user NAME] [--data DIR] [--host ADDRESS] [--dry-run DIR]

  --user NAME     Who runs the probe, and whom you log in as.  [default: you]
  --data DIR      The data folder.  [default: that user's ~/soilprobe-data]
  --host ADDRESS  Where the field page listens; 0.0.0.0 lets paired phones in.  [default: 127.0.0.1]
  --dry-run DIR   Change nothing: write the files under DIR, and print the commands.

A later run keeps the user, folder and address of the last, unless they are given again.
TEXT
}

fail() {
  echo "Error: $1" >&2
  exit 1
}

run() {
  echo "+ $*"
  [[ -n $scratch ]] || "$@"
}

# put PATH MODE: stdin becomes that file, whole or not at all.
put() {
  local path=$scratch$1
  echo "+ write $1"
  mkdir -p "$(dirname "$path")"
  cat >"$path.part"
  chmod "$2" "$path.part"
  sync "$path.part"
  mv "$path.part" "$path"
}

source=$(cd "$(dirname "$0")/.." && pwd)
venv=/opt/soilprobe
unit=/etc/systemd/system/soilprobe.service
user='' data='' host='' scratch=''
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --user | --data | --host | --dry-run) [[ -n ${2:-} ]] || fail "$1 needs a value: see --help" ;;
    *) fail "there is no option $1: see --help" ;;
  esac
  case $1 in
    --user) user=$2 ;;
    --data) data=$2 ;;
    --host) host=$2 ;;
    --dry-run) scratch=$(realpath -m -- "$2") ;;
  esac
  shift 2
done

[[ $scratch != / ]] || fail "a dry run would write to the real system: give it an empty folder"
# An upgrade that fell back to the defaults would leave the scans and models behind in another folder.
for file in "$scratch$unit" "$unit"; do
  [[ -f $file ]] || continue
  user=${user:-$(sed -n 's/^User=//p' "$file")}
  data=${data:-$(sed -n 's/^RequiresMountsFor=//p' "$file")}
  host=${host:-$(sed -n 's/^ExecStart=.* --host //p' "$file")}
done
user=${user:-${SUDO_USER:-$(id -un)}} host=${host:-127.0.0.1}
account=$(getent passwd -- "$user") || fail "there is no user $user: give --user the name that you log in with"
IFS=: read -r user _ uid _ _ home _ <<<"$account"
((uid)) || fail "the probe must not run as root: give --user the name that you log in with"
data=${data:-$home/soilprobe-data}
# These go into a unit and a script, each with its own rules of quoting.
[[ $data =~ ^/[[:alnum:]_./-]+$ ]] || fail "--data must be a full path of letters, digits and _ . / -: choose another"
[[ $host =~ ^[[:alnum:].:][[:alnum:].:-]*$ ]] || fail "--host must be an address, such as 0.0.0.0: correct it"
if [[ -z $scratch ]]; then
  [[ $(dpkg --print-architecture) == arm64 ]] || fail "onnxruntime needs 64 bits: install 64-bit Raspberry Pi OS"
  ((EUID == 0)) || fail "this changes the system: run it with sudo, or try it with --dry-run DIR"
fi

run runuser -u "$user" -- sh -c "mkdir -p $data && test -w $data" ||
  fail "$user cannot write to $data: mount it for that user, or give another --data"

run apt-get update
run apt-get install --yes python3-venv python3-lgpio libusb-1.0-0 openssh-server
# The system's packages, since lgpio has no usable wheel for every Python.
run python3 -m venv --system-site-packages "$venv"
run "$venv/bin/pip" install --constraint "$source/constraints.txt" "$source"

run groupadd --force --system soilprobe
run usermod --append --groups soilprobe,dialout,gpio "$user"

put /etc/udev/rules.d/60-soilprobe.rules 644 <<'TEXT'
# Ocean Optics and Hamamatsu spectrometers
SUBSYSTEM=="usb", ATTR{idVendor}=="2457", GROUP="soilprobe", MODE="0660"
SUBSYSTEM=="usb", ATTR{idVendor}=="0661", GROUP="soilprobe", MODE="0660"
TEXT

# SSH without a login has /usr/local/bin on its PATH, and reads no profile.
put /usr/local/bin/soilprobe 755 <<TEXT
#!/bin/sh
export SOILPROBE_DATA="\${SOILPROBE_DATA:-$data}"
exec $venv/bin/soilprobe "\$@"
TEXT

put $unit 644 <<TEXT
[Unit]
Description=soilprobe field page
After=network.target
RequiresMountsFor=$data
StartLimitIntervalSec=0

[Service]
User=$user
SupplementaryGroups=soilprobe dialout gpio
ExecStart=/usr/local/bin/soilprobe serve --host $host
Restart=always
RestartSec=5
# lgpio makes a pipe in the working directory.
RuntimeDirectory=soilprobe
WorkingDirectory=/run/soilprobe
NoNewPrivileges=yes
CapabilityBoundingSet=
PrivateTmp=yes
# Downloads are written to a file first, and /tmp may be held in memory.
Environment=TMPDIR=/var/tmp
ProtectSystem=strict
ReadWritePaths=$data /run/lock

[Install]
WantedBy=multi-user.target
TEXT

run udevadm control --reload
run udevadm trigger --subsystem-match=usb
run systemctl daemon-reload
run systemctl enable soilprobe.service
run systemctl restart soilprobe.service
run sync
[[ -n $scratch ]] || echo "Done. Log in again, connect the spectrometers, and run: soilprobe doctor"
