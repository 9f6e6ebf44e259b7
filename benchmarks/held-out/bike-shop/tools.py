"""Tools of a bicycle hire and repair shop. Today is Tuesday 2026-03-10, 09:00."""

from datetime import datetime

LOG: list = []
_DB: dict = {}
_SITES = ("HBR", "STN", "PRK")


def reset() -> None:
    """Rebuild the data and clear the log."""
    LOG.clear()
    tables = {
        "customer": (
            "id name phone tier",
            [
                ("C101", "Pim", "555-0101", "STD"),
                ("C102", "Tolly", "555-0102", "GLD"),
                ("C103", "Wren", "555-0103", "STU"),
                ("C104", "Bodo", "555-0104", "STD"),
                ("C105", "Fenna", "555-0105", "GLD"),
                ("C106", "Quill", "555-0106", "STU"),
                ("C107", "Marlo", "555-0107", "STD"),
                ("C108", "Zuzu", "555-0108", "COR"),
            ],
        ),
        "mechanic": ("id name", [("M1", "Odo"), ("M2", "Nix"), ("M3", "Juno")]),
        "bike": (
            "id name kind site status hourly_cents km_since_service",
            [
                ("B11", "Heron", "CITY", "HBR", "AVL", 600, 120),
                ("B12", "Otter", "CITY", "STN", "AVL", 650, 540),
                ("B13", "Comet", "EBK", "HBR", "AVL", 1200, 910),
                ("B14", "Spark", "EBK", "PRK", "AVL", 1400, 60),
                ("B15", "Badger", "MTB", "PRK", "AVL", 900, 720),
                ("B16", "Ibex", "MTB", "STN", "AVL", 950, 300),
                ("B17", "Mule", "CGO", "HBR", "HIRED", 1500, 80),
                ("B18", "Finch", "CITY", "PRK", "HIRED", 550, 40),
                ("B19", "Yak", "CGO", "STN", "HIRED", 1600, 150),
                ("B20", "Moth", "CITY", "HBR", "MAINT", 500, 0),
                ("B21", "Volt", "EBK", "STN", "MAINT", 1300, 0),
                ("B22", "Lynx", "MTB", "PRK", "MAINT", 850, 0),
            ],
        ),
        "booking": (
            "id customer_id bike_id start minutes status deposit_cents",
            [
                ("H501", "C101", "B11", "2026-03-11 10:00", 120, "CONF", 2000),
                ("H502", "C102", "B13", "2026-03-11 14:00", 180, "CONF", 5000),
                ("H503", "C103", "B12", "2026-03-12 09:30", 60, "CONF", 1500),
                ("H504", "C104", "B15", "2026-03-12 13:00", 240, "CONF", 3000),
                ("H505", "C105", "B14", "2026-03-13 11:00", 90, "CONF", 4500),
                ("H506", "C106", "B16", "2026-03-14 10:00", 120, "CONF", 2500),
                ("H507", "C107", "B17", "2026-03-10 08:00", 60, "OUT", 6000),
                ("H508", "C108", "B18", "2026-03-10 07:30", 90, "OUT", 1000),
                ("H509", "C102", "B19", "2026-03-10 07:00", 120, "OUT", 5500),
            ],
        ),
        "ticket": (
            "id customer_id issue priority status mechanic_id labour_cents",
            [
                ("T71", "C101", "Rear puncture", "P2", "WIP", "M1", 1500),
                ("T72", "C102", "Gears slip", "P3", "WIP", "M2", 3200),
                ("T73", "C103", "Brakes squeal", "P2", "WIP", "M3", 1800),
                ("T74", "C104", "Bent wheel", "P1", "WAIT_PARTS", "M1", 4000),
                ("T75", "C105", "Loose saddle", "P3", "RDY", "M2", 900),
                ("T76", "C106", "Chain snapped", "P2", "NEW", None, 2200),
                ("T77", "C107", "Lights dead", "P3", "NEW", None, 1200),
                ("T78", "C108", "Full service", "P2", "RDY", "M3", 6500),
            ],
        ),
        "part": (
            "sku name supplier in_stock",
            [
                ("TB-700", "Inner tube", "Rollo", 14),
                ("TY-700", "Tyre", "Rollo", 3),
                ("RM-622", "Rim tape", "Rollo", 7),
                ("CH-009", "Chain", "Cogsworthy", 2),
                ("GC-210", "Gear cable", "Cogsworthy", 9),
                ("BP-044", "Brake pad", "Cogsworthy", 5),
                ("BL-001", "Bell", "Dingle", 11),
                ("LT-300", "Front light", "Dingle", 1),
            ],
        ),
    }
    _DB.clear()
    for table, (columns, rows) in tables.items():
        _DB[table] = {row[0]: dict(zip(columns.split(), row, strict=False)) for row in rows}


def _get(table: str, key: str) -> dict:
    if key not in _DB[table]:
        raise ValueError(f"No {table} with id {key!r}")
    return _DB[table][key]


def _where(table: str, **filters) -> list[dict]:
    return [dict(r) for r in _DB[table].values() if all(v is None or r[k] == v for k, v in filters.items())]


def _named(rows: list[dict], name: str) -> list[dict]:
    return [r for r in rows if name.strip().lower() in r["name"].lower()]


def _code(value, *allowed) -> None:
    if value not in allowed:
        raise ValueError(f"Invalid code {value!r}; expected one of {allowed}")


def _int(value, least: int = 1) -> None:
    if type(value) is not int or value < least:
        raise ValueError(f"Expected an integer of at least {least}, got {value!r}")


def _slot(bike_id: str, start: str, minutes: int, ignore: str = "") -> None:
    _int(minutes)
    when = datetime.strptime(start, "%Y-%m-%d %H:%M")
    if when.strftime("%Y-%m-%d %H:%M") != start:
        raise ValueError("start must be YYYY-MM-DD HH:MM")
    if _get("bike", bike_id)["status"] in ("MAINT", "RET"):
        raise ValueError("Bike is not in service")
    for b in _where("booking", bike_id=bike_id):
        gap = (datetime.fromisoformat(b["start"]) - when).total_seconds() / 60
        if b["id"] != ignore and b["status"] in ("CONF", "OUT") and -b["minutes"] < gap < minutes:
            raise ValueError(f"Clashes with booking {b['id']}")


def _add(table: str, prefix: str, **fields) -> dict:
    key = prefix + str(max(int(k[1:]) for k in _DB[table]) + 1)
    _DB[table][key] = {"id": key, **fields}
    return dict(_DB[table][key])


def _set(table: str, key: str, **fields) -> dict:
    _get(table, key).update(fields)
    return dict(_get(table, key))


def _done(function: str, arguments: dict, result: dict) -> dict:
    LOG.append([function, dict(arguments)])
    return result


def find_customers(name: str = "", tier: str | None = None) -> list[dict]:
    """Search customers; gives id, name, phone and tier.

    Args:
        name: Part of the name; empty matches all.
        tier: STD (standard), GLD (gold), STU (student) or COR (corporate).
    """
    return _named(_where("customer", tier=tier), name)


def get_customer(customer_id: str) -> dict:
    """Get one customer: id, name, phone and tier.

    Args:
        customer_id: Customer id, such as C101.
    """
    return dict(_get("customer", customer_id))


def find_mechanics(name: str = "") -> list[dict]:
    """Search mechanics; gives id and name.

    Args:
        name: Part of the name; empty matches all.
    """
    return _named(_where("mechanic"), name)


def search_bikes(
    name: str = "", kind: str | None = None, site: str | None = None, status: str | None = None
) -> list[dict]:
    """Search the hire fleet; includes hourly_cents and km_since_service.

    Args:
        name: Part of the bike's name; empty matches all.
        kind: CITY, EBK (electric), MTB (mountain) or CGO (cargo).
        site: HBR (Harbour), STN (Station) or PRK (Park).
        status: AVL (available), HIRED (with a customer), MAINT (in the workshop) or RET (retired).
    """
    return _named(_where("bike", kind=kind, site=site, status=status), name)


def search_bookings(
    customer_id: str | None = None, date: str | None = None, status: str | None = None
) -> list[dict]:
    """Search hire bookings; includes bike_id, start, minutes and deposit_cents.

    Args:
        customer_id: Customer id, such as C101.
        date: Day of the start, YYYY-MM-DD.
        status: CONF (upcoming), OUT (under way), RTN (returned) or CXL (cancelled).
    """
    rows = _where("booking", customer_id=customer_id, status=status)
    return [r for r in rows if date is None or r["start"][:10] == date]


def search_tickets(
    customer_id: str | None = None, mechanic_id: str | None = None, status: str | None = None
) -> list[dict]:
    """Search repair tickets for customers' own bikes; includes priority and labour_cents.

    Args:
        customer_id: Customer id, such as C101.
        mechanic_id: Mechanic id, such as M1.
        status: NEW, WIP (being worked on), WAIT_PARTS, RDY (ready to collect) or CLSD (collected).
    """
    return _where("ticket", customer_id=customer_id, mechanic_id=mechanic_id, status=status)


def search_parts(name: str = "", supplier: str | None = None) -> list[dict]:
    """Search parts; gives sku, name, supplier and in_stock.

    Args:
        name: Part of the name, singular; empty matches all.
        supplier: Exact supplier name.
    """
    return _named(_where("part", supplier=supplier), name)


def create_customer(name: str, phone: str, tier: str = "STD") -> dict:
    """Register a customer.

    Args:
        name: First name.
        phone: Phone number, such as 555-0100.
        tier: STD (standard), GLD (gold), STU (student) or COR (corporate).
    """
    arguments = dict(locals())
    _code(tier, "STD", "GLD", "STU", "COR")
    result = _add("customer", "C", name=name, phone=phone, tier=tier)
    return _done("create_customer", arguments, result)


def update_customer(customer_id: str, phone: str | None = None, tier: str | None = None) -> dict:
    """Change a customer; omitted fields stay as they are.

    Args:
        customer_id: Customer id, such as C101.
        phone: New phone number.
        tier: STD (standard), GLD (gold), STU (student) or COR (corporate).
    """
    arguments = dict(locals())
    _code(tier, None, "STD", "GLD", "STU", "COR")
    changes = {k: v for k, v in (("phone", phone), ("tier", tier)) if v is not None}
    result = _set("customer", customer_id, **changes)
    return _done("update_customer", arguments, result)


def create_booking(customer_id: str, bike_id: str, start: str, minutes: int, helmet: bool = False) -> dict:
    """Book a hire bike.

    Args:
        customer_id: Customer id, such as C101.
        bike_id: Bike id, such as B11.
        start: Start as YYYY-MM-DD HH:MM, 24-hour clock.
        minutes: Length of the hire in minutes.
        helmet: Whether to include a helmet.
    """
    arguments = dict(locals())
    _get("customer", customer_id)
    _slot(bike_id, start, minutes)
    result = _add("booking", "H", **arguments, status="CONF", deposit_cents=0)
    return _done("create_booking", arguments, result)


def change_booking(booking_id: str, start: str, minutes: int) -> dict:
    """Set the start and length of a booking; both are required.

    Args:
        booking_id: Booking id, such as H501.
        start: Start as YYYY-MM-DD HH:MM, 24-hour clock.
        minutes: Total length in minutes.
    """
    arguments = dict(locals())
    _slot(_get("booking", booking_id)["bike_id"], start, minutes, booking_id)
    result = _set("booking", booking_id, start=start, minutes=minutes)
    return _done("change_booking", arguments, result)


def set_booking_status(booking_id: str, status: str) -> dict:
    """Set a booking's status. The bike's own status follows by itself; no money moves.

    Args:
        booking_id: Booking id, such as H501.
        status: CONF (upcoming), OUT (under way), RTN (returned) or CXL (cancelled).
    """
    arguments = dict(locals())
    _code(status, "CONF", "OUT", "RTN", "CXL")
    booking = _get("booking", booking_id)
    if "OUT" in (status, booking["status"]):
        _set("bike", booking["bike_id"], status="HIRED" if status == "OUT" else "AVL")
    result = _set("booking", booking_id, status=status)
    return _done("set_booking_status", arguments, result)


def update_bike(bike_id: str, status: str | None = None, site: str | None = None) -> dict:
    """Change the status or site of a hire bike; omitted fields stay as they are.

    Args:
        bike_id: Bike id, such as B11.
        status: AVL (available), HIRED (with a customer), MAINT (in the workshop) or RET (retired).
        site: HBR (Harbour), STN (Station) or PRK (Park).
    """
    arguments = dict(locals())
    _code(status, None, "AVL", "HIRED", "MAINT", "RET")
    _code(site, None, *_SITES)
    changes = {k: v for k, v in (("status", status), ("site", site)) if v is not None}
    result = _set("bike", bike_id, **changes)
    return _done("update_bike", arguments, result)


def set_hire_rate(bike_id: str, hourly_cents: int) -> dict:
    """Set a bike's hourly price.

    Args:
        bike_id: Bike id, such as B11.
        hourly_cents: New price per hour in cents.
    """
    arguments = dict(locals())
    _int(hourly_cents)
    result = _set("bike", bike_id, hourly_cents=hourly_cents)
    return _done("set_hire_rate", arguments, result)


def open_ticket(customer_id: str, issue: str, priority: str = "P2") -> dict:
    """Open a repair ticket.

    Args:
        customer_id: Customer id, such as C101.
        issue: Description of the fault.
        priority: P1 (urgent), P2 (normal) or P3 (low).
    """
    arguments = dict(locals())
    _get("customer", customer_id)
    _code(priority, "P1", "P2", "P3")
    result = _add("ticket", "T", **arguments, status="NEW", mechanic_id=None, labour_cents=0)
    return _done("open_ticket", arguments, result)


def assign_ticket(ticket_id: str, mechanic_id: str) -> dict:
    """Give a ticket to a mechanic; its status does not change.

    Args:
        ticket_id: Ticket id, such as T71.
        mechanic_id: Mechanic id, such as M1.
    """
    arguments = dict(locals())
    _get("mechanic", mechanic_id)
    result = _set("ticket", ticket_id, mechanic_id=mechanic_id)
    return _done("assign_ticket", arguments, result)


def set_ticket_status(ticket_id: str, status: str) -> dict:
    """Set a repair ticket's status.

    Args:
        ticket_id: Ticket id, such as T71.
        status: NEW, WIP (being worked on), WAIT_PARTS, RDY (ready to collect) or CLSD (collected).
    """
    arguments = dict(locals())
    _code(status, "NEW", "WIP", "WAIT_PARTS", "RDY", "CLSD")
    result = _set("ticket", ticket_id, status=status)
    return _done("set_ticket_status", arguments, result)


def adjust_stock(sku: str, delta: int, reason: str) -> dict:
    """Add to or take from the stock of a part.

    Args:
        sku: Part SKU, such as TB-700.
        delta: Change in units; negative removes.
        reason: RCV (delivery), DMG (damaged) or CNT (stocktake correction).
    """
    arguments = dict(locals())
    _code(reason, "RCV", "DMG", "CNT")
    _int(delta, -_get("part", sku)["in_stock"])
    result = _set("part", sku, in_stock=_get("part", sku)["in_stock"] + delta)
    return _done("adjust_stock", arguments, result)


def order_part(sku: str, quantity: int, express: bool = False) -> dict:
    """Order a part from its supplier; stock is unchanged until delivery.

    Args:
        sku: Part SKU, such as TB-700.
        quantity: Units to order.
        express: Whether to use express shipping.
    """
    arguments = dict(locals())
    _int(quantity)
    result = {"supplier": _get("part", sku)["supplier"], **arguments}
    return _done("order_part", arguments, result)


def post_payment(customer_id: str, amount_cents: int, kind: str) -> dict:
    """Charge or refund a customer's card.

    Args:
        customer_id: Customer id, such as C101.
        amount_cents: Positive amount in cents (100 to the dollar).
        kind: CHG (charge) or RFD (refund).
    """
    arguments = dict(locals())
    _get("customer", customer_id)
    _int(amount_cents)
    _code(kind, "CHG", "RFD")
    result = {"posted": True, **arguments}
    return _done("post_payment", arguments, result)


def send_sms(phone: str, text: str) -> dict:
    """Send a text message.

    Args:
        phone: Phone number, such as 555-0100.
        text: The message.
    """
    arguments = dict(locals())
    if not phone.replace("-", "").isdigit() or not text:
        raise ValueError("A phone number and a message are required")
    result = {"sent": True, "phone": phone}
    return _done("send_sms", arguments, result)


READS = [
    find_customers,
    get_customer,
    find_mechanics,
    search_bikes,
    search_bookings,
    search_tickets,
    search_parts,
]

WRITES = [
    create_customer,
    update_customer,
    create_booking,
    change_booking,
    set_booking_status,
    update_bike,
    set_hire_rate,
    open_ticket,
    assign_ticket,
    set_ticket_status,
    adjust_stock,
    order_part,
    post_payment,
    send_sms,
]

reset()
