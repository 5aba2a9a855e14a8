from warmstart_worker.cli.app import main

main()
