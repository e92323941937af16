using System.Collections;
using System.Collections.Concurrent;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>Finds the handles that a layer written in C# keeps, and names each by the way to it. The names key saved weights.</summary>
internal sealed class Fields
{
    private const int Deepest = 32;
    private const int LongestArray = 100_000;

    private static readonly ConcurrentDictionary<Type, FieldInfo[]> Declared = new();

    private readonly Dictionary<string, Handle> found = [];
    private readonly HashSet<object> seen = new(ReferenceEqualityComparer.Instance);
    private readonly Func<Handle, bool> isWanted;
    private readonly bool entersObjects;

    private Fields(Handle owner, Func<Handle, bool> isWanted, bool entersObjects)
    {
        (this.isWanted, this.entersObjects) = (isWanted, entersObjects);
        seen.Add(owner);
        VisitFields("", owner, 0);
    }

    /// <summary>Those in its own fields, also inside collections and tuples.</summary>
    public static Dictionary<string, Handle> Near(Handle owner, Func<Handle, bool> isWanted) => new Fields(owner, isWanted, entersObjects: false).found;

    /// <summary>Also those inside records and other objects. A closure is not entered: it shares its fields with the others of its method.</summary>
    public static Dictionary<string, Handle> All(Handle owner, Func<Handle, bool> isWanted) => new Fields(owner, isWanted, entersObjects: true).found;

    /// <summary>Of the user's types, and those that could lead to a handle.</summary>
    private static FieldInfo[] FieldsOf(Type type) =>
        type.Assembly == typeof(Fields).Assembly || type.Namespace?.Split('.')[0] is "System" or "Microsoft" or "Python"
            ? []
            : [
                .. type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly).Where(field => !IsPlain(field.FieldType)),
                .. FieldsOf(type.BaseType!),
            ];

    private static bool IsPlain(Type type) =>
        type.IsPrimitive || type.IsEnum || type.IsPointer || type == typeof(string) || type == typeof(NDArray)
        || (type.IsArray && IsPlain(type.GetElementType()!))
        || (type is { IsGenericType: true, Namespace: "System.Collections.Generic" } && type.GenericTypeArguments.All(IsPlain));

    private static IEnumerable<(object, object?)> Numbered(IEnumerable items) => items.Cast<object?>().ToArray().Select((item, i) => ((object)i, item));

    private IEnumerable<(object Key, object? Value)>? ItemsOf(object value) => value switch
    {
        Array { Length: > LongestArray } => [],
        IDictionary named => named.Keys.Cast<object>().ToArray().Select(key => (key, named[key])),
        ITuple tuple => Numbered(Enumerable.Range(0, tuple.Length).Select(i => tuple[i])),
        ICollection or IReadOnlyCollection<Handle> => Numbered((IEnumerable)value),
        IReadOnlyCollection<object> items when entersObjects => Numbered(items),
        _ => null,
    };

    private void VisitFields(string prefix, object value, int depth)
    {
        foreach (FieldInfo field in Declared.GetOrAdd(value.GetType(), FieldsOf))
        {
            // The compiler's fields are named like <Dense>k__BackingField and <encoder>P.
            Visit(prefix + field.Name.TrimStart('<').Split('>')[0], field.GetValue(value), depth + 1);
        }
    }

    private void Visit(string name, object? value, int depth)
    {
        if (value is null || depth > Deepest || IsPlain(value.GetType()) || !seen.Add(value))
        {
            return;
        }

        if (value is Handle handle)
        {
            for (bool isPending = isWanted(handle); isPending; name += "_")
            {
                isPending = !found.TryAdd(name, handle);
            }
        }
        else if (ItemsOf(value) is { } items)
        {
            foreach ((object key, object? item) in items)
            {
                Visit($"{name}_{key}", item, depth + 1);
            }
        }
        else if (entersObjects)
        {
            VisitFields($"{name}_", value, depth);
        }
    }
}
