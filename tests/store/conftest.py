collect_ignore = ["make_format_1.py"]  # it imports the modules of another release
