"""What a character is: its skeleton, poses, clips, skin, roles and limbs."""
