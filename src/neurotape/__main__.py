from neurotape.cli.main import main

main()
