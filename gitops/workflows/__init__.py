"""What the commands do, from reading their input to a result: each under its command's name.

`waiting` and `writing` serve several commands.
"""
