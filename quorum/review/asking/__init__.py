"""How the finder, the voters and the patcher are asked, and how their replies are read."""
