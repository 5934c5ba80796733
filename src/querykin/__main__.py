from querykin.cli.app import main

main()
