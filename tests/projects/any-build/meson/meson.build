project('app', 'c')
made = custom_target('made', output: 'made.h', capture: true,
                     command: ['sh', files('generate.sh'), meson.current_source_dir(), get_option('option')])
sub = static_library('sub', 'sub/work.c')
executable('app', 'main.c', made, link_with: sub, include_directories: ['first', 'second', get_option('sdk')], install: true)
install_subdir('data', install_dir: 'share')
meson.add_install_script('sh', files('after-install.sh'), meson.current_source_dir(), get_option('prefix'))
