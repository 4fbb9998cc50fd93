from imagine_app.cli import main

main(prog_name="imagine")
