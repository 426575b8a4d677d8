from contextlib import closing
from dataclasses import replace

import pytest
import usb.core

from soilprobe_bridge.detectors import PLUS_DETECTOR
from soilprobe_bridge.drivers.unit import Unit
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.memory import EepromWritten
from soilprobe_bridge.emulators.usb2000_usb import PlusEmulator, Usb2000UsbEmulator
from soilprobe_bridge.emulators.usb_backend import EmulatedBus
from soilprobe_bridge.errors import InstrumentError
from tests.bridge.units import OneUnit, spy


def bare(emulator):
    device = usb.core.find(backend=EmulatedBus(emulator))
    device.set_configuration()
    return device


@pytest.fixture
def device():
    return bare(Usb2000UsbEmulator(Bench().visible))


def ask(device, command, endpoints=(0x02, 0x87)):
    device.write(endpoints[0], bytes.fromhex(command))
    return bytes(device.read(endpoints[1], 64))


@pytest.mark.parametrize(("kind", "integration"), [("USB2000", "022c01"), ("USB2000+", "02e0930400")])
def test_only_documented_commands_are_sent(kind, integration):
    one = OneUnit(kind)
    sent = spy(one.emulator, "bulk_write")
    with one.open() as unit:
        unit.set_integration(300)
        unit.read(1)
    commands = [data.hex() for _, data in sent]
    assert {integration, "01", "030000", "0a0000", "0500", "09", "fe"} <= set(commands)
    assert {command[:2] for command in commands} == {"01", "02", "03", "05", "09", "0a", "fe"}


def test_it_takes_over_from_whatever_another_program_left():
    one = OneUnit("USB2000")
    for command in ("02d007", "01", "0a0300", "030100", "0503"):
        one.emulator.bulk_write(0x02, bytes.fromhex(command))
    for _ in range(2):  # A second opening must not configure it again, which would lose a packet.
        with one.open() as unit:
            one.assert_reads_white(unit)
            assert unit.take_retries() == []


def test_firmware_without_a_status_command_is_read():
    one = OneUnit("USB2000")
    one.emulator.has_status = False
    with one.open() as unit:
        one.assert_reads_white(unit)


def test_a_unit_that_never_answers_is_named_after_waits_of_seconds():
    one = OneUnit("USB2000")
    one.emulator.bulk_write = lambda endpoint, data: None
    reads = spy(one.rig.wiring.usb_backend, "bulk_read")
    with pytest.raises(InstrumentError, match="the USB2000 on USB did not answer in time: check its cable"):
        one.open()
    assert 1000 < sum(timeout_ms for *_, timeout_ms in reads) < 10_000


@pytest.mark.parametrize("options", [{"flame": True}, {"high_speed": False}])
def test_a_flame_and_a_full_speed_port_read_alike(options):
    one = OneUnit("USB2000+")
    wiring = replace(one.rig.wiring, usb_backend=EmulatedBus(PlusEmulator(one.sensor, **options)))
    with closing(Unit("visible", one.rig.hardware, wiring)) as unit:
        one.assert_reads_white(unit)


def test_initialising_queues_a_spectrum_and_leaves_the_time_and_the_lamp(device):
    for command in ("022c01", "030100", "020200", "01", "09"):  # 2 ms is too short, and 09 finds one pending.
        device.write(0x02, bytes.fromhex(command))
    assert ask(device, "fe").hex() == "0800012c0100000001" + "00" * 7
    spectrum = bytes(device.read(0x82, 4097))
    assert spectrum[-1] == 0x69
    assert {byte & 0x0F for byte in spectrum[64:128]} == {0}
    assert max(spectrum[64:128]) > 0x0F
    with pytest.raises(usb.core.USBTimeoutError):
        device.read(0x82, 4097)


def test_a_slot_has_rubbish_after_its_text(device):
    reply = ask(device, "0500")
    assert (len(reply), reply[:11]) == (17, b"\x05\x00EMULATED\0")
    assert any(reply[11:])


def test_configuring_twice_loses_a_packet(device):
    device.set_configuration()
    with pytest.raises(usb.core.USBTimeoutError):
        ask(device, "fe")
    assert len(ask(device, "fe")) == 16


@pytest.mark.parametrize("command", [b"\x06\x01text", b"\x07\x01"])
def test_an_eeprom_write_would_fail_any_test(device, command):
    with pytest.raises(EepromWritten):
        device.write(0x02, command)


def test_the_plus_counts_microseconds_and_hands_over_buffered_spectra():
    bench = Bench(visible=PLUS_DETECTOR)
    device = bare(PlusEmulator(bench.visible))
    for command in ("02983a0000", "02e7030000"):  # 15 ms, then 999 us, which is too short.
        device.write(0x01, bytes.fromhex(command))
    assert ask(device, "fe", (0x01, 0x81)).hex() == "0008983a0000" + "00" * 8 + "8000"
    assert ask(device, "0511", (0x01, 0x81))[6:8] == (62000).to_bytes(2, "little")
    bench.place_white()
    peaks = []
    for _ in range(4):
        device.write(0x01, b"\x09")
        peaks.append(max(device.read(0x82, 4097)[1:4096:2]) > 100)
    assert peaks == [False, False, False, True]
