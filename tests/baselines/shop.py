"""A shop whose sources gain rows each day, while old orders change state and a few are soft-deleted."""

import random
from datetime import date, timedelta

FIRST = date(2026, 2, 2)
TABLES = """
create schema raw;
create table raw.customers (id int, name text, region text, joined date);
create table raw.orders (
    id int, customer_id int, ordered_at timestamp, total int, status text, coupon text, is_deleted boolean
);
create table raw.clicks (page text, clicked_at timestamp, seconds int);
"""


def day_of(number):
    return FIRST + timedelta(number)


def chance(salt):
    """SQL for a number from 0 to 1 that depends on ``i`` and the salt alone."""
    return f"((hash(i::text || '{salt}') % 100000) / 100000)"


def volume(number):
    weekend = day_of(number).weekday() >= 5
    return round((120 if weekend else 200) * random.Random(number).uniform(0.92, 1.08))


def orders(number, first=0):
    return f"""
        select {number * 1000 + first} + i as id,
            (({chance(f"c{number}")} * {number + 1})::int * 100) as customer_id,
            timestamp '{day_of(number)} 08:00'
                + to_minutes(({chance(f"t{number}")} * 720)::int) as ordered_at,
            (700 + 3000 * {chance(f"a{number}")})::int as total, 'placed' as status,
            case when {chance(f"k{number}")} > 0.02 then 'code' || i % 3 end as coupon, false as is_deleted
        from range({volume(number)}) t(i)"""


def clicks(number):
    return f"""
        select 'page' || i % 7 as page, timestamp '{day_of(number)}' + to_seconds(i * 190) as clicked_at,
            (1 + 90 * {chance(f"s{number}")})::int as seconds
        from range({2 * volume(number)}) t(i)"""


def load(number, new_orders="from new", new_clicks="from new", moves=True):
    """One day's SQL. The two queries give what is inserted, from the rows that should be."""
    day = day_of(number)
    moved = f"""
        update raw.orders set status = 'completed' where status = 'shipped' and ordered_at < date '{day}' - 2;
        update raw.orders set status = 'shipped' where status = 'placed';
        update raw.orders set is_deleted = true
        where ordered_at > date '{day}' - 10 and hash(id::text || '{number}') % 300 = 0;"""
    return f"""{moved * moves}
        insert into raw.customers (id, name, region, joined)
        select {number * 100} + i, 'Customer ' || ({number * 100} + i),
            ['north', 'south', 'west'][1 + i % 3], date '{day}' from range({volume(number) // 8}) t(i);
        insert into raw.orders by name with new as ({orders(number)}) {new_orders};
        insert into raw.clicks by name with new as ({clicks(number)}) {new_clicks};"""
