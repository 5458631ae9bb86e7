datadir = get_option('datadir')
install_data('completions/heaplock.bash', rename: 'heaplock',
             install_dir: datadir / 'bash-completion/completions')
install_data('completions/_heaplock', install_dir: get_option('zsh_completions_dir'))
install_data('completions/heaplock.fish', install_dir: datadir / 'fish/vendor_completions.d')

install_data('../README.md', install_dir: datadir / 'doc/heaplock')
install_subdir('../docs', install_dir: datadir / 'doc/heaplock')
install_subdir('../examples', install_dir: datadir / 'doc/heaplock')

if meson.can_run_host_binaries()
  custom_target(output: 'man1', command: [heaplock, 'help', '--manual', '@OUTPUT@'],
                install: true, install_dir: get_option('mandir'))
endif
