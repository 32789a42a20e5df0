runtime_sources += files()

subdir('ready')
