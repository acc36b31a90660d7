# Stops with one message that names every missing package of system.txt.

# Meson is running, so it has what it needs. The build works without ccache.
not_checked = ['python3', 'meson', 'ninja-build', 'ccache', 'pkg-config']

missing = []
found_libraries = []
needed_headers = {}
foreach line : import('fs').read('system.txt').split('\n')
  row = line.split()
  if row.length() != 4 or row[0] != 'build' or row[1] in not_checked
    continue
  endif
  if row[1] == 'g++'
    is_there = has_compilers
  elif row[2] == 'program'
    is_there = find_program(row[3], required: false).found()
  elif row[2] == 'library'
    found_libraries += dependency(row[3], required: false, allow_fallback: true)
    is_there = found_libraries[-1].found()
  elif row[2] == 'header'
    needed_headers += {row[1]: row[3]}
    continue
  else
    error('system.txt: cannot tell whether a @0@ is there'.format(row[2]))
  endif
  if not is_there
    missing += row[1]
  endif
endforeach

# A header may lie in a folder that only another library's flags name.
header_deps = []
foreach found : found_libraries
  if found.found() and found.type_name() != 'internal'
    header_deps += found.partial_dependency(compile_args: true, includes: true)
  endif
endforeach
if get_option('python').enabled()
  interpreter = import('python').find_installation()
  python_headers = interpreter.dependency(required: false)
  if python_headers.found()
    header_deps += python_headers
    needed_headers += {'python3-dev': 'Python.h'}
  else
    missing += 'python3-dev'
  endif
endif
foreach package, header : needed_headers
  if not (has_compilers and meson.get_compiler('cpp').has_header(header, dependencies: header_deps))
    missing += package
  endif
endforeach

if missing.length() > 0
  # It may have another name, so its absence alone is no fault.
  if not find_program('pkg-config', required: false).found()
    missing += 'pkg-config'
  endif
  error(
    'Gearshift needs packages that were not found. On Debian or Ubuntu, run:\n\n' +
    '    sudo apt-get install @0@\n\n'.format(' '.join(missing)) +
    'On another system, install its equivalents of these packages.',
  )
endif
