# shellcheck shell=bash
# Sourced by the other scripts: finds a JDK 25, or says how to get one.

jdk_major_version() {
  local line
  [ -x "$1/bin/javac" ] && [ -r "$1/release" ] || return 1
  while IFS= read -r line; do
    if [[ $line =~ ^JAVA_VERSION=\"([0-9]+) ]]; then
      echo "${BASH_REMATCH[1]}"
      return
    fi
  done <"$1/release"
  return 1
}

# Exports JAVA_HOME. A newer JDK is the second choice: the linters follow javac's internals.
use_jdk() {
  local on_path home version newer=
  on_path=$(command -v javac) && on_path=$(readlink -f "$on_path")
  for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/* /usr/java/* /opt/java/* \
    ~/.sdkman/candidates/java/* ~/.jdks/* /Library/Java/JavaVirtualMachines/*/Contents/Home; do
    version=$(jdk_major_version "$home") || continue
    if [ "$version" -eq 25 ]; then
      export JAVA_HOME=$home
      return
    fi
    if [ "$version" -gt 25 ]; then newer=${newer:-$home}; fi
  done
  if [ -n "$newer" ]; then
    export JAVA_HOME=$newer
    return
  fi
  cat >&2 <<'MESSAGE'
gputopo: needs JDK 25, and found none in JAVA_HOME, on PATH or in the usual folders.
Install one in any of these ways, then run this again:
  sudo apt install openjdk-25-jdk-headless      (Debian 13, Ubuntu 24.04)
  sudo dnf install java-25-openjdk-devel        (Fedora, RHEL)
  unpack Temurin 25 from https://adoptium.net and set JAVA_HOME to it
MESSAGE
  return 1
}
