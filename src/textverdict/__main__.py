from textverdict.cli import main

main()
