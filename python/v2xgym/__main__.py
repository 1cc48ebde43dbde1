from v2xgym.cli import main

main()
