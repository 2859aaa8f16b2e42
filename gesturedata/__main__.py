from gesturedata.cli import main

main()
