using System.Reflection;
using System.Runtime.CompilerServices;
using Python.Runtime;

namespace KerasCompat;

/// <summary>A C# delegate as a Python function. Its signature says how the arguments are read.</summary>
internal static class HostFunction
{
    private static readonly ConditionalWeakTable<Delegate, StrongBox<long>> Keys = [];
    private static long lastKey;

    /// <summary>Needs the GIL. One delegate gives one function, so that traces keyed by it are reused.</summary>
    public static PyObject ToPython(Delegate function)
    {
        long key = Keys.GetValue(function, _ => new(Interlocked.Increment(ref lastKey))).Value;
        MethodInfo invoke = function.GetType().GetMethod("Invoke")!;
        Type[] types = [.. invoke.GetParameters().Select(parameter => parameter.ParameterType)];
        using PyObject entry = new Action<PyObject>(exchange => Run(function, invoke, types, exchange)).ToPython();
        return Py.Apply("runtime.host.wrap", entry, key, NameOf(function));
    }

    /// <summary>A lambda's method is called something like <c>&lt;Main&gt;b__0_1</c>, and a local function's <c>&lt;Main&gt;g__Guided|0_2</c>.</summary>
    public static string NameOf(Delegate function) => function.Method.Name.Split("g__") switch
    {
        [_, string local] => local.Split('|')[0],
        [string name] when !name.Contains('<') => name,
        _ => $"lambda_{function.Method.Name.Split("b__")[^1]}",
    };

    /// <summary>Python has let go of the GIL. The list holds the arguments, and receives (error, result).</summary>
    private static void Run(Delegate function, MethodInfo invoke, Type[] types, PyObject exchange)
    {
        try
        {
            RuntimeHelpers.EnsureSufficientExecutionStack(); // endless recursion must throw, not abort
            object?[] arguments = Py.Locked(() => ReadArguments(exchange, types));
            object? result;
            using (Shutdown.LeavePython())
            using (Ambient.Suspend())
            {
                result = invoke.Invoke(function, BindingFlags.DoNotWrapExceptions, null, arguments, null);
            }

            Py.Locked(() => Answer(exchange, null, result));
            HandleTable.SweepIfDue();
        }
        catch (Exception error)
        {
            string marker = Errors.Keep(error);
            Py.Locked(() => Answer(exchange, marker, null));
        }
    }

    private static object?[] ReadArguments(PyObject exchange, Type[] types)
    {
        // A delegate of one list of tensors takes them all, however Python passed them.
        if (types is [Type only] && only == typeof(IReadOnlyList<Tensor>))
        {
            return [Results.Read(exchange, only)];
        }

        return [.. types.Select((type, i) =>
        {
            using PyObject argument = exchange[i];
            return Results.Read(argument, type);
        })];
    }

    private static bool Answer(PyObject exchange, string? error, object? result)
    {
        using PyTuple answer = Arguments.Tuple([error, result]);
        exchange.InvokeMethod("append", (PyObject)answer).Dispose();
        exchange.Dispose();
        return true;
    }
}
