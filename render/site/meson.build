starter_files = []
