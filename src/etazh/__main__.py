from etazh.cli.app import main

main()
