from observer_site.cli import main

main()
