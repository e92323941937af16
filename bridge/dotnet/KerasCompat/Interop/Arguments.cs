using System.Collections;
using System.Collections.Concurrent;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json.Nodes;
using Python.Runtime;

namespace KerasCompat;

/// <summary>A type that reaches Python as another value.</summary>
internal interface IArgument
{
    object? Value { get; }
}

/// <summary>Reaches Python as a tuple, where a plain collection would be a list.</summary>
internal sealed record AsTuple(IEnumerable Items);

/// <summary>Reaches Python as what this function makes of the arguments.</summary>
internal sealed record Made(string Function, params object?[] Inputs);

/// <summary>Reaches Python as a NumPy array over the same memory.</summary>
internal sealed record Borrowed(NDArray Array);

/// <summary>.NET values to Python objects. Everything here needs the GIL, and returns a reference to dispose.</summary>
internal static class Arguments
{
    private static readonly ConcurrentDictionary<string, PyObject> Names = new();

    public static PyObject Convert(object? value) => value switch
    {
        null => PyObject.None,
        SeedGenerator generator => Noted(generator),
        Handle handle => handle.ToPython(),
        int number => new PyInt(number),
        double number => new PyFloat(number),
        string text when BinaryText.IsBinary(text) => Py.Apply("arrays.make_bytes", NDArray.From(BinaryText.ToBytes(text))),
        string text => new PyString(text),
        bool or long or float or ulong or uint or short or ushort or byte or sbyte => value.ToPython(),
        Half number => new PyFloat((double)number),
        Complex number => Py.Apply("arrays.make_complex", number.Real, number.Imaginary),
        IArgument argument => Convert(argument.Value),
        PyObject python => python.NewReference(),
        NDArray array => Copy(array),
        Borrowed borrowed => Borrow(borrowed.Array),
        AsTuple tuple => Tuple([.. tuple.Items]),
        Made made => Py.Apply(made.Function, made.Inputs),
        JsonNode json => Py.Apply("runtime.host.from_json", json.ToJsonString()),
        Delegate function => HostFunction.ToPython(function),
        ITuple tuple => Tuple([.. Enumerable.Range(0, tuple.Length).Select(i => tuple[i])]),
        IDictionary named => Dictionary(named),
        IEnumerable items => List([.. items]),
        _ => throw new ArgumentException($"A {value.GetType().Name} cannot be passed to Python."),
    };

    public static PyTuple Tuple(object?[] values) => Collect(values, static items => new PyTuple(items));

    public static PyDict? Keywords((string Name, object? Value)[] named)
    {
        PyDict? keywords = null;
        foreach ((string name, object? value) in named)
        {
            if (value is not (null or OptionalString { IsGiven: false }))
            {
                using PyObject item = Convert(value);
                (keywords ??= new())[Names.GetOrAdd(name, static name => new PyString(name))] = item;
            }
        }

        return keywords;
    }

    /// <summary>For a parameter that has no default, where leaving it out would blame Python.</summary>
    public static T Required<T>(T value, [CallerArgumentExpression(nameof(value))] string? name = null) =>
        value ?? throw new ArgumentNullException(name);

    /// <summary>Any random op may take it, so this is the one place that sees it used.</summary>
    private static PyObject Noted(SeedGenerator generator)
    {
        using PyObject python = generator.ToPython();
        return Py.Apply("strays.note", python);
    }

    private static PyList List(object?[] values) => Collect(values, static items => new PyList(items));

    private static T Collect<T>(object?[] values, Func<PyObject[], T> collect)
    {
        var items = new PyObject[values.Length];
        try
        {
            for (int i = 0; i < items.Length; i++)
            {
                items[i] = Convert(values[i]);
            }

            return collect(items);
        }
        finally
        {
            Array.ForEach(items, static item => item?.Dispose());
        }
    }

    private static PyDict Dictionary(IDictionary named)
    {
        PyDict dictionary = new();
        foreach (DictionaryEntry entry in named)
        {
            using PyObject key = Convert(entry.Key), item = Convert(entry.Value);
            dictionary[key] = item;
        }

        return dictionary;
    }

    private static unsafe PyObject Copy(NDArray array)
    {
        if (array.DType == DType.String)
        {
            return Py.Apply("arrays.from_strings", Array.ConvertAll((string[])array.Flat(), BinaryText.Mended), array.Shape);
        }

        NDArray source = array.Layout.IsContiguous ? array : array.Copy();
        fixed (byte* first = &source.FirstByte())
        {
            return Py.Apply("arrays.copy_from", (long)first, array.DType, array.Shape);
        }
    }

    private static PyObject Borrow(NDArray array)
    {
        if (array.DType == DType.String)
        {
            return Copy(array);
        }

        // Python frees the pin when its last view goes, which may be after the call returns.
        GCHandle pin = GCHandle.Alloc(array.Storage, GCHandleType.Pinned);
        int itemSize = array.DType.Elements.ItemSize;
        long address = pin.AddrOfPinnedObject() + ((long)array.Layout.Offset * itemSize);
        using PyObject release = new Action(() => pin.Free()).ToPython();
        return Py.Apply("arrays.borrow", address, array.DType, array.Shape, array.Layout.Strides, release);
    }
}
