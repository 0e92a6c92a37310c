check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

support = static_library(
  'support',
  run_command(list_sources, 'support', check: true).stdout().split(),
  dependencies: [engine, check],
  build_by_default: false,
)

# Each file is one program: unit/key.c becomes build/tests/unit-key.
foreach source : run_command(list_sources, 'unit', check: true).stdout().split()
  name = source.replace('.c', '').replace('/', '-')
  program = executable(
    name,
    source,
    link_with: support,
    dependencies: [engine, check],
    build_by_default: false,
  )
  test(name, program, timeout: 600)
endforeach
