cmocka = dependency('cmocka', required: false, disabler: true)

unit_tests = [
  'statistics',
]
foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [analyzer_dep, cmocka], build_by_default: false))
endforeach
