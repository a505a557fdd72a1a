project('sample', 'c')
if meson.get_compiler('c').compiles('int main(void) { return 0; }', args: '-Werror')
  add_project_arguments('-DCHECKED', language: 'c')
endif
core = shared_library('core', 'work.c', install: true)
app = executable('app', 'app.c', 'server.c', 'checked.c', link_with: core, dependencies: dependency('threads'), install: true)
test('work', app, args: ['work', '40000'])
