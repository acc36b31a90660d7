# The files by which pkg-config and CMake find an installation.

prefix = get_option('prefix')
libdir = prefix / get_option('libdir')
includedir = prefix / get_option('includedir')

# Installed files name each other by these paths, so they can be moved together.
relative_paths = {}
foreach name, ends : {
  'bin_to_lib': [prefix / get_option('bindir'), libdir],
  'lib_to_include': [libdir, includedir],
  'pkgconfig_to_prefix': [libdir / 'pkgconfig', prefix],
  'prefix_to_include': [prefix, includedir],
  'prefix_to_lib': [prefix, libdir],
}
  origin = ends[0].strip('/').split('/')
  goal = ends[1].strip('/').split('/')
  shared = 0
  up = []
  foreach part : origin
    if up.length() == 0 and part == goal.get(shared, '/')
      shared += 1
    elif part != ''
      up += '..'
    endif
  endforeach
  steps = up
  foreach i : range(shared, goal.length())
    steps += goal[i]
  endforeach
  relative_paths += {name: steps.length() > 0 ? '/'.join(steps) : '.'}
endforeach

# Users of the shared library must not need its dependencies' packages.
static_requires = []
static_libs = []
if default_library != 'shared'
  static_requires = linked_libraries
  is_libcxx = cpp.get_define('_LIBCPP_VERSION', prefix: '#include <version>') != ''
  static_libs = [is_libcxx ? '-lc++' : '-lstdc++', '-lm', '-ldl', '-pthread']
endif

foreach name, folder : {
  'gearshift.pc': 'pkgconfig',
  'gearshiftConfig.cmake': 'cmake/gearshift',
  'gearshiftConfigVersion.cmake': 'cmake/gearshift',
}
  configure_file(
    input: name + '.in',
    output: name,
    configuration: relative_paths + {
      'default_library': default_library,
      'soversion': soversion,
      'static_libs': ' '.join(static_libs),
      'static_requires': ' '.join(static_requires),
      'version': meson.project_version(),
    },
    install_dir: get_option('libdir') / folder,
    install_tag: 'devel',
  )
endforeach
