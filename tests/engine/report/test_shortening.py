from lidar_engine.report.shortening import shortened


def record(**changed):
    members = {f"field{n}": "string" for n in range(60)} | changed
    return "{ " + " ".join(f"{name}: {kind};" for name, kind in members.items()) + " }"


def test_a_short_message_stays_whole():
    assert shortened("Type 'a' is not\n  assignable.", 600) == "Type 'a' is not assignable."


def test_the_part_in_which_two_long_types_differ_survives():
    said = shortened(f"Type '{record(field31='number')}' is not assignable to type '{record()}'.", 600)
    assert len(said) < 400 and "is not assignable to type" in said
    assert "field31: number" in said and "field31: string" in said and "field20" not in said


def test_the_member_that_the_cause_names_survives_and_so_does_the_cause():
    cause = "Types of property 'field40' are incompatible."
    said = shortened(f"Type '{record()}' is not assignable to type 'Row'.\n  {cause}", 600)
    assert len(said) < 300 and "field40: string" in said and said.endswith(cause)


def test_anything_else_keeps_both_ends():
    said = shortened(f"First {'word ' * 500}last.", 100)
    assert len(said) == 100 and said.startswith("First") and said.endswith("last.")
