"""A path tracer in Dr.Jit, on Mitsuba's ray queries.

Everything that differs between scenes is data in tables, so one compiled kernel renders them all. A Python number
that reaches a traced expression would be compiled into it: pass it through `arrays.constants` or a `Table`.
"""
