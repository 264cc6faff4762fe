"""What shoppers leave behind: reports, counted clicks, fruitless searches."""
