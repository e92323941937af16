// Runs the cases of one suite for pytest: the one named as an argument, or each one named on standard input.
// `--list Case` names the methods that have that attribute.
using System.Reflection;
using System.Runtime.CompilerServices;

const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance | BindingFlags.DeclaredOnly;

if (args is ["--list", string kind])
{
    Type attribute = Type.GetType($"{kind}Attribute", throwOnError: true)!;
    IEnumerable<MethodInfo> methods = attribute.Assembly.GetTypes().SelectMany(type => type.GetMethods(Declared));
    Console.WriteLine(string.Join('\n', methods.Where(method => method.IsDefined(attribute)).Select(method => $"{method.DeclaringType}.{method.Name}")));
    return;
}

if (args is [string only])
{
    await Run(only);
    Console.WriteLine(Marker("passed"));
    return;
}

while (Console.ReadLine() is string name)
{
    try
    {
        await Run(name);
        Console.WriteLine(Marker("passed"));
    }
    catch (Exception error)
    {
        Console.WriteLine($"{error}\n{(error.InnerException as KerasCompat.KerasException ?? error as KerasCompat.KerasException)?.PythonTraceback}");
        Console.WriteLine(Marker("failed"));
    }
}

static string Marker(string outcome) => $"\n@@ {outcome} {DateTimeOffset.UtcNow.ToUnixTimeMilliseconds()}";

static async Task Run(string name)
{
    int dot = name.LastIndexOf('.');
    MethodInfo method = Type.GetType(name[..dot], throwOnError: true)!.GetMethod(name[(dot + 1)..], Declared)!;
    That(
        method.ReturnType == typeof(Task) || (method.ReturnType == typeof(void) && !method.IsDefined(typeof(AsyncStateMachineAttribute))),
        $"{name} is void or returns a Task, so that its end can be awaited");
    await (method.Invoke(null, BindingFlags.DoNotWrapExceptions, null, [], null) as Task ?? Task.CompletedTask);
}

/// <summary>A test that shares its process with the others of its suite.</summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class CaseAttribute : Attribute;

/// <summary>A test with a process of its own, which must then exit promptly with code 0.</summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class IsolatedAttribute : Attribute;
