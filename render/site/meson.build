# The starter's files become one C file. After adding one: meson setup --reconfigure build
starter_names = run_command(
  find_program('sh'),
  '-c', 'find starter/settings starter/site -type f | LC_ALL=C sort',
  check: true,
).stdout().split()

starter_files = custom_target(
  'starter_files',
  output: 'starter_files.c',
  command: [find_program('sh'), files('starter/embed'), meson.current_source_dir(), starter_names],
  depend_files: starter_names,
  capture: true,
)
