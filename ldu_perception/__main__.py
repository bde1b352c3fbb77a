from ldu_perception.cli import main

main()
