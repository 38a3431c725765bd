from webmoe.cli.main import main

main()
