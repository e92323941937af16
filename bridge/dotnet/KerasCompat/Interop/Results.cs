using System.Collections;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json.Nodes;
using Python.Runtime;

namespace KerasCompat;

/// <summary>Python objects to the .NET type that the caller asks for. Everything here needs the GIL.</summary>
internal static class Results
{
    /// <summary>The caller keeps <paramref name="value"/>.</summary>
    public static object? Read(PyObject value, Type type)
    {
        if (type == typeof(Nothing) || value.IsNone())
        {
            return null;
        }

        type = Nullable.GetUnderlyingType(type) ?? type;
        return type switch
        {
            _ when type == typeof(Tensor) => OwnTensor(value.NewReference()),
            _ when type.IsAssignableTo(typeof(Handle)) => ReadHandle(value, type),
            _ when type == typeof(NDArray) => ReadArray(value),
            _ when type == typeof(bool) => value.IsTrue(),
            _ when type == typeof(int) => checked((int)Plain<long>("runtime.host.to_int", value)),
            _ when type == typeof(long) => Plain<long>("runtime.host.to_int", value),
            _ when type == typeof(double) => Plain<double>("runtime.host.to_float", value),
            _ when type == typeof(float) => (float)Plain<double>("runtime.host.to_float", value),
            _ when type == typeof(string) => ReadString(value),
            _ when type == typeof(DType) => (DType)Plain<string>("arrays.dtype_name", value),
            _ when type == typeof(Shape) => Shape.Create(Read<int?[]>(value)),
            _ when type == typeof(Logs) => new Logs(Through<Dictionary<string, double>>("models.flatten_logs", value)),
            _ when type == typeof(LabeledBoxes) => LabeledBoxes.From(Read<Dictionary<string, Tensor>>(value)),
            _ when type.IsAssignableTo(typeof(JsonNode)) => JsonNode.Parse(Plain<string>("runtime.host.to_json", value)),
            { IsArray: true } => ReadItems(value, type.GetElementType()!),
            _ when type.IsAssignableTo(typeof(ITuple)) => ReadTuple(value, type),
            { IsInterface: true, GenericTypeArguments: [Type element] } => ReadItems(value, element),
            { GenericTypeArguments: [_, _] } => ReadDictionary(value, type.GenericTypeArguments),
            _ => throw new ArgumentException($"A Python object cannot be read as {type.Name}."),
        };
    }

    public static T Read<T>(PyObject value) => (T)Read(value, typeof(T))!;

    /// <summary>Reads a value that the caller gives up, which saves a tensor from taking a second reference.</summary>
    public static T Consume<T>(PyObject value)
    {
        if (typeof(T) == typeof(Tensor) && !value.IsNone())
        {
            return (T)(object)OwnTensor(value);
        }

        using (value)
        {
            return Read<T>(value);
        }
    }

    private static Tensor OwnTensor(PyObject value)
    {
        Tensor tensor = new();
        tensor.Attach(value, null);
        return tensor;
    }

    private static T Plain<T>(string function, PyObject value)
    {
        using PyObject result = Py.Function(function).Invoke(value);
        return result.As<T>();
    }

    private static T Through<T>(string function, PyObject value)
    {
        using PyObject result = Py.Function(function).Invoke(value);
        return Read<T>(result);
    }

    private static unsafe string ReadString(PyObject value)
    {
        using PyObject bytes = Py.Function("arrays.string_bytes").Invoke(value);
        using PyBuffer buffer = bytes.GetBuffer();
        return BinaryText.FromBytes(new((void*)buffer.Buffer, checked((int)buffer.Length)));
    }

    /// <summary>The user's own object if the value is its peer, and otherwise the closest of our types.</summary>
    private static Handle ReadHandle(PyObject value, Type type)
    {
        (long peer, string[] classNames, long bytes) = Through<(long, string[], long)>("runtime.host.describe", value);
        if (Peer.Reclaim(peer) is Handle own && type.IsInstanceOfType(own))
        {
            return own;
        }

        IEnumerable<Type?> candidates = classNames.Select(name => typeof(Handle).Assembly.GetType($"KerasCompat.{name}"));
        return Wrap(candidates.FirstOrDefault(type.IsAssignableFrom) ?? type, value, bytes);
    }

    private static Handle Wrap(Type type, PyObject value, long bytes)
    {
        // No constructor runs, since a constructor makes a new Python object.
        var handle = (Handle)RuntimeHelpers.GetUninitializedObject(type);
        handle.Attach(value.NewReference(), bytes);
        return handle;
    }

    private static unsafe NDArray ReadArray(PyObject value)
    {
        using PyObject array = Py.Function("arrays.for_dotnet").Invoke(value);
        (DType dtype, Shape shape, long address) = Through<(DType, Shape, long)>("arrays.describe", array);
        if (dtype == DType.String)
        {
            return NDArray.From<string>(Through<string[]>("arrays.flat_list", array), shape);
        }

        NDArray result = NDArray.Zeros(shape, dtype);
        nuint bytes = (nuint)result.Size * (nuint)dtype.Elements.ItemSize;
        fixed (byte* first = &result.FirstByte())
        {
            CLibrary.AskForHugePages((nuint)first, bytes);
            NativeMemory.Copy((void*)address, first, bytes);
        }

        return result;
    }

    private static Array ReadItems(PyObject value, Type element)
    {
        using PyObject items = Py.Function(element.IsAssignableTo(typeof(Tensor)) ? "tensors.flatten" : "runtime.host.to_list").Invoke(value);
        var array = Array.CreateInstance(element, items.Length());
        for (int i = 0; i < array.Length; i++)
        {
            array.SetValue(ReadAt(items, i, element), i);
        }

        return array;
    }

    private static object? ReadTuple(PyObject value, Type type) =>
        Activator.CreateInstance(type, [.. type.GenericTypeArguments.Select((item, i) => ReadAt(value, i, item))]);

    private static IDictionary ReadDictionary(PyObject value, Type[] types)
    {
        var dictionary = (IDictionary)Activator.CreateInstance(typeof(Dictionary<,>).MakeGenericType(types))!;
        using PyObject pairs = value.InvokeMethod("items");
        foreach (ITuple pair in ReadItems(pairs, typeof(ValueTuple<,>).MakeGenericType(types)))
        {
            dictionary[pair[0]!] = pair[1];
        }

        return dictionary;
    }

    private static object? ReadAt(PyObject sequence, int index, Type type)
    {
        using PyObject item = sequence[index];
        return Read(item, type);
    }
}
