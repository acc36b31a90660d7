# Provides the packages of requirements/system.txt. This part of ./dev is shell
# because a fresh machine may have no Python. Sourced, with $root and $cache set.

# Where packages are unpacked for a user who may not install them.
prefix=$cache/prefix

say() { echo "dev: $*" >&2; }

is_present() {
  local probe=$1 name=$2
  case $probe in
    program) command -v "$name" ;;
    library) pkg-config --exists "$name" ;;
    header)
      # CPPFLAGS is a list of words.
      printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$name" |
        g++ ${CPPFLAGS:-} -E -x c++ -
      ;;
    clang) compgen -G "$(clang++-19 -print-resource-dir)/lib/*/$name*" ;;
    python) python3 -c "import $name" ;;
    venv) [[ -d $prefix/usr/share/python-wheels ]] || is_present python ensurepip ;;
  esac >/dev/null 2>&1
}

# Prints the absent packages of the groups in $1, one a line.
missing_packages() {
  local group package probe name
  while read -r group package probe name; do
    if [[ " $1 " == *" $group "* ]] && ! is_present "$probe" "$name"; then
      echo "$package"
    fi
  done <"$root/tools/requirements/system.txt"
}

prepend() { export "$1=$2${!1:+:${!1}}"; }

# Makes programs, compilers and pkg-config find what was unpacked.
use_prefix() {
  [[ -d $prefix && :$PATH: != *":$prefix/usr/bin:"* ]] || return 0
  local usr=$prefix/usr arch
  arch=$(uname -m)-linux-gnu
  local libraries=$usr/lib/$arch:$usr/lib:$prefix/lib/$arch
  prepend PATH "$usr/bin"
  prepend LD_LIBRARY_PATH "$libraries"
  prepend LIBRARY_PATH "$libraries"
  prepend PKG_CONFIG_PATH "$usr/lib/$arch/pkgconfig:$usr/share/pkgconfig"
  prepend PYTHONPATH "$usr/lib/python3/dist-packages"
  # Last in the search, where the C++ library's #include_next expects libc.
  CPPFLAGS+=" -idirafter $usr/include/$arch -idirafter $usr/include"
  prepend PKG_CONFIG_SYSTEM_INCLUDE_PATH "$usr/include:/usr/include"
  # So that what is built also runs outside ./dev.
  LDFLAGS+=" -Wl,--disable-new-dtags,-rpath,$usr/lib/$arch"
  export CPPFLAGS LDFLAGS
}

# Points the unpacked files' absolute paths and loose links at real files.
relocate_prefix() {
  local link target script
  find "$prefix" -name '*.pc' -type f -exec sed -i "s|=/usr|=$prefix/usr|" {} +
  find "$prefix/usr/bin" -name meson \
    -exec sed -i '1s|^#!.*|#!/usr/bin/env python3|' {} +
  while read -r link; do
    target=$(readlink "$link")
    [[ $target == /* ]] || target=$(realpath -ms "${link%/*}/$target")
    target=${target#"$prefix"}
    [[ -e $prefix$target ]] && target=$prefix$target
    ln -sfn "$target" "$link"
  done < <(find "$prefix" -type l \( -lname '/*' -o -xtype l \))
  # A real installation makes these as alternatives.
  [[ ! -e $prefix/usr/bin/gcc ]] || ln -sf gcc "$prefix/usr/bin/cc"
  [[ ! -e $prefix/usr/bin/g++ ]] || ln -sf g++ "$prefix/usr/bin/c++"
  # libc.so and libm.so are linker scripts, which name static libraries.
  for script in "$prefix"/usr/lib/*/lib[cm].so; do
    [[ ! -f $script ]] || sed -i -E 's| /usr/lib/[^ /]+/([^ /]+\.a)| \1|g' "$script"
  done
}

unpack_into_prefix() {
  local state=$cache/apt archive
  local apt=(apt-get -qq -o "Dir::State::Lists=$state/lists"
    -o "Dir::Cache=$state" -o Debug::NoLocking=true)
  mkdir -p "$state/lists/partial" "$state/archives/partial" "$prefix/usr/bin"
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "$@"
  for archive in "$state"/archives/*.deb; do
    [[ ! -f $archive ]] || dpkg-deb --extract "$archive" "$prefix"
  done
  relocate_prefix
  use_prefix
  # Graphviz lists its plug-ins when it is installed.
  [[ ! -x $prefix/usr/bin/dot ]] || "$prefix/usr/bin/dot" -c
}

install_system_wide() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq
    -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo -n "${apt[@]}")
  # One unreachable third-party source should not stop the installation.
  "${apt[@]}" update || say "some package lists could not be updated"
  "${apt[@]}" install -y --no-install-recommends ca-certificates "$@" >/dev/null
}

# Installs what is missing of the groups in $1, or exits naming it.
require_system_packages() {
  local missing
  use_prefix
  mapfile -t missing < <(missing_packages "$1")
  if ((${#missing[@]})) && command -v apt-get >/dev/null; then
    if ((EUID == 0)) || sudo -n true 2>/dev/null; then
      say "installing ${missing[*]}"
      install_system_wide "${missing[@]}" >&2
    else
      say "without root, unpacking into $prefix: ${missing[*]}"
      unpack_into_prefix "${missing[@]}" >&2
    fi
    mapfile -t missing < <(missing_packages "$1")
  fi
  if ((${#missing[@]})); then
    say "install your system's equivalents of these Debian packages," \
      "then run this again: ${missing[*]}"
    exit 1
  fi
}
