generate = executable('generate', 'generate.c', link_whole: commands, dependencies: engine)

foreach page, section : {'vpcache.1': 'man1', 'vpcache.yaml.5': 'man5'}
  custom_target(
    page,
    input: page + '.in',
    output: page,
    command: [generate, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / section,
  )
endforeach

install_man(run_command('find', '.', '-name', '*.7', check: true).stdout().split())
