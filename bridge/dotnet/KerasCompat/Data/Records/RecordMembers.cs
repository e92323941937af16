using System.Reflection;

namespace KerasCompat;

/// <summary>The columns of a type of record.</summary>
internal static class RecordMembers
{
    private const BindingFlags Own = BindingFlags.Public | BindingFlags.Instance | BindingFlags.DeclaredOnly;

    /// <summary>Its public properties and fields as they are declared, those of its base first. A member hides one of its name.</summary>
    public static MemberInfo[] Of(Type type)
    {
        IEnumerable<Type> bases = type.IsInterface ? type.GetInterfaces() : type.BaseType is null ? [] : [type.BaseType];
        MemberInfo[] own =
        [
            .. type.GetProperties(Own).Where(it => it.GetMethod is { IsPublic: true } && it.GetIndexParameters() is []).OrderBy(it => it.MetadataToken),
            .. type.GetFields(Own).OrderBy(it => it.MetadataToken),
        ];
        return [.. bases.SelectMany(Of).Concat(own).GroupBy(member => member.Name).Select(named => named.Last())];
    }

    public static object? Read(MemberInfo member, object record) => member is PropertyInfo property
        ? property.GetValue(record, BindingFlags.DoNotWrapExceptions, null, null, null)
        : ((FieldInfo)member).GetValue(record);
}
