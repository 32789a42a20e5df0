gtest = dependency('gtest', main: true)

foreach folder : ['compiler', 'cpu', 'device', 'launch']
  subdir(folder)
endforeach
