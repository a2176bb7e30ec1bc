"""What people, their spreadsheets and their drawings get."""
