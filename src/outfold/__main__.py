from outfold.cli.main import run

run()
