from scenestore.cli import main

main()
