from catalog.throttle import forget_past_hours, forgive, take_turn


def test_a_visitor_has_so_many_turns_an_hour(database):
    with database.write() as db:
        assert [take_turn(db, "login", "2001:db8::1", 2) for _ in range(3)] == [True, True, False]
        forget_past_hours(db)
        assert not take_turn(db, "login", "2001:db8::2", 2), "the same /64"
        assert take_turn(db, "login", "2001:db8:1::1", 2)
        assert take_turn(db, "report", "2001:db8::1", 2)
        forgive(db, "login", "2001:db8::1")
        assert take_turn(db, "login", "2001:db8::1", 2)
