from flowplan.cli.main import main

main()
