"""Labels or footage to a camera's model."""
