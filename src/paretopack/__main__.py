from paretopack.cli.main import main

main()
